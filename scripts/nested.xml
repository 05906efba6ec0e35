<!-- One row for each author, with their works and each work's editions as lists inside it. -->
<WNDL Name="nested">
  <Input Name="q" Default="verne"/>
  <Map>
    <Entrance><Edge URL="http://library.demo.localhost/?q=${q}" Dest="authors"/></Entrance>
    <Node Name="authors">
      <ExtractRule>
        <Records CSS="main li"><Field Name="author" CSS="a"/><Field Name="url" CSS="a" Type="Edge"/></Records>
      </ExtractRule>
      <Edge URL="$url" Dest="works" Nest="works"/>
    </Node>
    <Node Name="works">
      <ExtractRule>
        <Records CSS="main li"><Field Name="title" CSS="a"/><Field Name="url" CSS="a" Type="Edge"/></Records>
      </ExtractRule>
      <Edge URL="$url" Dest="editions" Nest="editions"/>
    </Node>
    <Node Name="editions">
      <ExtractRule><Records CSS="main li"><Field Name="title" CSS="a"/></Records></ExtractRule>
    </Node>
  </Map>
</WNDL>
