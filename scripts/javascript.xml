<!-- A list that only a browser can show, with a "Show more" button. The shop is a demo. -->
<WNDL Name="Rendered books (demo shop)">
  <Input Name="keyword" Default=""/>
  <Map>
    <Entrance>
      <Edge URL="http://app.demo.localhost/?q=${keyword}" Dest="list">
        <Render WaitFor="article.book" Click="#more"/>
      </Edge>
    </Entrance>
    <Node Name="list">
      <ExtractRule>
        <Records CSS="article.book">
          <Field Name="title" CSS="h3"/>
          <Field Name="author" CSS=".author"/>
          <Field Name="price" CSS=".price"/>
        </Records>
        <Empty CSS=".no-results"/>
      </ExtractRule>
    </Node>
  </Map>
</WNDL>
