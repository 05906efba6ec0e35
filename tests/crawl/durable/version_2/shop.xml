<WNDL Name="shop">
  <Map>
    <Entrance><Edge URL="http://books.demo.localhost/" Dest="home"/></Entrance>
    <Node Name="home">
      <ExtractRule><Field Name="form" CSS="form#search" Type="Edge"/></ExtractRule>
      <Edge URL="$form" Dest="results">
        <Query><QueryParam FormInput="field-keywords" Value="$keyword"/></Query>
      </Edge>
    </Node>
    <Node Name="results">
      <ExtractRule>
        <Records CSS="article.book"><Field Name="title" CSS="h3"/></Records>
        <Field Name="next" CSS="a[rel=next]" Type="Edge"/>
      </ExtractRule>
      <Edge URL="$next" Dest="results"/>
    </Node>
  </Map>
</WNDL>
