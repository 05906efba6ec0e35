<WNDL Name="details">
  <Map>
    <Entrance><Edge URL="$start" Dest="list"/></Entrance>
    <Node Name="list">
      <ExtractRule>
        <Records CSS="article.product">
          <Field Name="title" CSS="h3 a"/>
          <Field Name="price" CSS=".price"/>
          <Field Name="url" CSS="h3 a::attr(href)"/>
        </Records>
        <Field Name="next" CSS="a[rel=next]::attr(href)" Type="Edge"/>
      </ExtractRule>
      <Edge URL="$url" Dest="item"/>
      <Edge URL="$next" Dest="list"/>
    </Node>
    <Node Name="item">
      <ExtractRule>
        <Field Name="sku" CSS="#sku"/>
        <Field Name="stock" CSS="#stock"/>
        <Field Name="description" CSS=".description"/>
      </ExtractRule>
    </Node>
  </Map>
</WNDL>
